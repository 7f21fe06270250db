"""Alerts about close passes and abnormal ships.

A *check* looks at the traffic at some cut-offs. Each *rule* scores the ships in it, which gives *findings*.
The alert *book* turns the findings of one check after another into alerts that open, update and close.
"""
