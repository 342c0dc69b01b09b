"""Passes over typed trees and the back ends that evaluate them."""
