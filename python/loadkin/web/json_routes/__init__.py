"""The JSON routes that read the store, and the OpenAPI description of all that programs call.

One pydantic type both makes an answer and describes it. `runs` and `meters` have the routes with their types,
and `intake` has the types of what a worker takes. `declaring` ties types to a route, and `openapi` writes
them out.
"""

from loadkin.web.json_routes import intake, meters, runs
from loadkin.web.json_routes.openapi import description_route

operations = [*intake.OPERATIONS, *runs.routes.operations, *meters.routes.operations]
routes = [*runs.routes.table, *meters.routes.table, description_route(operations)]
