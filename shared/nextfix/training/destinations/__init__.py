"""Trains the destination model."""
