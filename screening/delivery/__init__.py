"""Storing a study's assessment, and making and sending its report, objects, messages, list and mail."""
