"""What estimators share.

- Taking a user's arguments in: `door`, `sample`, `copies` and `evidence`.
- Fitting and reaching an estimator inside another: `routing`, `unwrap`, `folds` and `bootstrap`.
- Weighing several opinions on a pair: `blend`, and `outcomes` where a pair may be tied.
- Saved fields: `saving` and `classifiers`.
"""
