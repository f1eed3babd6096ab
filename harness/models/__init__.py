"""Built models: their stored weights, and how they are applied to images of any size."""
