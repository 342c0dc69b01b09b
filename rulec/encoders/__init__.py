"""Text columns, and whole tables, as numeric features: scikit-learn transformers."""
