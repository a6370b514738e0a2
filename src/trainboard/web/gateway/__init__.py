"""The proxy to viewers. A viewer is a user's own program, so nothing that it sends is trusted.

entrance    lets a user onto a viewer's host, and checks each request there
backends    finds the pod, which must be the viewer's own
tunnel      connects to it
headers     decides what passes in each direction
proxy       moves the bytes
"""
