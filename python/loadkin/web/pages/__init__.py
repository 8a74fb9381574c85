"""The dashboard's pages. Each gathers views and hands them to a section, and `frame` makes a page of that."""

from loadkin.web.pages import forecasts, meters

routes = [*forecasts.routes, *meters.routes]
