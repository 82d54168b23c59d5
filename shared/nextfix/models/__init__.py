"""The model kinds, and the folder that stores a trained model."""
