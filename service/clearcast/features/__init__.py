"""Named features of each request, from what was known at its issue time. `features.build` is the way in."""
