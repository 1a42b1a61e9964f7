"""Training the default model: the finder, then the localiser on tables spoilt as the finder spoils them."""
