"""The engine: sums of w_i K(q - x_i) to a tolerance. All compiled code lives here."""
