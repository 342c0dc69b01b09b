"""The estimator: bagging, training, scoring, explanations and the model file."""
