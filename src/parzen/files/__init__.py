"""Tables in and results out. Nothing here knows an estimator."""
