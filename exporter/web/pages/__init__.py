"""The pages for people. They show the verdict, and decide nothing.

Lists are counted and ranked from the clusters' views. Only the rows that a page shows are built, so its
size does not grow with the fleet.
"""
