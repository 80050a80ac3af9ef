"""Pictures of arrays and grids. Nothing here knows an estimator."""
