"""The classic experiments of density estimation, each run through the public library."""
