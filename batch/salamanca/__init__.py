"""Clusters of stops, forecasts of their representatives, and the maps between the two.

The method is that of "Clustering and Forecasting Urban Bus Passenger Demand with a Combination
of Time Series Models", a study of Salamanca's buses. Start from `survey.survey` for clusters and
maps alone, `pipeline.fit` for the models too, and `mapping` for forecasts at every stop.
"""
