"""One Accelerate loop for all models, their augmentation, and export."""
