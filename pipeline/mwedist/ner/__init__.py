"""Named entity recognition, including complex names (Bu, Zhu and Li 2010)."""
