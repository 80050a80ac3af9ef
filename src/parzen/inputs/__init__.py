"""Input, validated once: users' tables and units in, finite float64 rows out."""
