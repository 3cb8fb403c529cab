"""Many runs that answer one question: their plan, their making, and their statistics."""
