"""The publish step: does every host serve the bytes that the release has today?"""
