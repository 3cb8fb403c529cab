"""The car: a dynamic single-track model on a ring of convex cells."""
