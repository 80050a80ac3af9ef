"""Heat maps of points and lines, in real units."""
