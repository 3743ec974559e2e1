"""The engines that run the plan's queries."""
