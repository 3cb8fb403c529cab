"""The evolver service: neuroevolution behind the Training API."""
