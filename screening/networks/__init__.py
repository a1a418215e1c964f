"""The torch modules and the model folder."""
