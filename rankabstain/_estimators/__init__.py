"""What estimators share: checking and preparing features, folds, routing and blending."""
