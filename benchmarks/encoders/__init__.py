"""The experiments of Grinsztajn et al. on text columns, and the encoders' speed against skrub's."""
