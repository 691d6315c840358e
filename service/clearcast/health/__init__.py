"""What needs attention, and the words that the pages, the API and `clearcast status` share.

Nothing here imports NumPy or pandas, which `status` must not wait for.
"""
