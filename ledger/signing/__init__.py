"""Signing a release's statement, and verifying Sigstore bundles."""
