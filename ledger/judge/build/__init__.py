"""The build step: is this the whole release, from one commit, and nothing else?"""
