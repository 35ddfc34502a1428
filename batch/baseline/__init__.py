"""The one baseline: how many riders to expect at any place, and how far they may stray.

riders = the network's riders * the place's share of them * its level * its latest run
"""
