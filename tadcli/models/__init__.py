"""Encoders, the topic VAE, the classifier and the model folder."""
