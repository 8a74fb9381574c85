"""Smart-meter readings in, household clusters and day-ahead load forecasts out."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loadkin.api.backtest import backtest as backtest
    from loadkin.api.cluster import cluster as cluster
    from loadkin.api.cluster import describe_clusters as describe_clusters
    from loadkin.api.demo import demo as demo
    from loadkin.api.exclusions import exclude as exclude
    from loadkin.api.exclusions import include as include
    from loadkin.api.export import export as export
    from loadkin.api.export import scan as scan
    from loadkin.api.forecast import forecast as forecast
    from loadkin.api.forecast import forecast_run as forecast_run
    from loadkin.api.forecasts import ForecastRun as ForecastRun
    from loadkin.api.forecasts import forecast_scores as forecast_scores
    from loadkin.api.forecasts import forecasts as forecasts
    from loadkin.api.forecasts import make_default as make_default
    from loadkin.api.forecasts import read_run as read_run
    from loadkin.api.importing import import_readings as import_readings
    from loadkin.api.importing import read as read
    from loadkin.api.meters import register_meters as register_meters
    from loadkin.api.profiles import profiles as profiles
    from loadkin.api.profiles import segment_history as segment_history
    from loadkin.api.replay import replay as replay
    from loadkin.api.run import run as run
    from loadkin.api.send import send as send
    from loadkin.api.serve import serve as serve
    from loadkin.api.serve import serve_dashboard as serve_dashboard
    from loadkin.api.simulate import simulate as simulate
    from loadkin.api.store import compact as compact
    from loadkin.api.store import configure as configure
    from loadkin.api.store import init as init
    from loadkin.api.upkeep import backup as backup
    from loadkin.api.upkeep import forget as forget
    from loadkin.api.upkeep import imports as imports
    from loadkin.api.upkeep import undo as undo
    from loadkin.api.upkeep import verify as verify
    from loadkin.api.weather import export_weather as export_weather
    from loadkin.api.weather import inputs as inputs
    from loadkin.api.weather import weather as weather
    from loadkin.batch.clustering.estimator import TwoStageClustering as TwoStageClustering
    from loadkin.batch.clustering.kmedoids import KMedoids as KMedoids
    from loadkin.batch.clustering.wer import wer_distances as wer_distances
    from loadkin.batch.features.energies import wavelet_energies as wavelet_energies
    from loadkin.batch.forecasting.experts.interface import Expert as Expert
    from loadkin.batch.forecasting.history import History as History
    from loadkin.errors import ExpertError as ExpertError
    from loadkin.errors import LoadkinError as LoadkinError
    from loadkin.settings.clustering import ClusterSettings as ClusterSettings
    from loadkin.settings.forecasting import DataLimits as DataLimits
    from loadkin.settings.forecasting import ForecastSettings as ForecastSettings
    from loadkin.settings.market import MarketSettings as MarketSettings
    from loadkin.settings.profiles import ProfileSettings as ProfileSettings
    from loadkin.settings.reading import InputSettings as InputSettings
    from loadkin.settings.reading import ListSettings as ListSettings
    from loadkin.settings.reading import ReadSettings as ReadSettings
    from loadkin.settings.reading import WeatherSettings as WeatherSettings
    from loadkin.settings.service import BrokerSettings as BrokerSettings
    from loadkin.settings.service import SendSettings as SendSettings
    from loadkin.settings.service import ServiceSettings as ServiceSettings
    from loadkin.settings.service import WebSettings as WebSettings
    from loadkin.settings.simulation import SimulationSettings as SimulationSettings
    from loadkin.settings.streaming import StreamSettings as StreamSettings

# Names load on first use, so that the command starts without NumPy, scikit-learn or Faust.
_HOMES = {
    "BrokerSettings": "settings.service",
    "ClusterSettings": "settings.clustering",
    "DataLimits": "settings.forecasting",
    "Expert": "batch.forecasting.experts.interface",
    "ExpertError": "errors",
    "ForecastRun": "api.forecasts",
    "ForecastSettings": "settings.forecasting",
    "History": "batch.forecasting.history",
    "InputSettings": "settings.reading",
    "KMedoids": "batch.clustering.kmedoids",
    "ListSettings": "settings.reading",
    "LoadkinError": "errors",
    "MarketSettings": "settings.market",
    "ProfileSettings": "settings.profiles",
    "ReadSettings": "settings.reading",
    "SendSettings": "settings.service",
    "ServiceSettings": "settings.service",
    "SimulationSettings": "settings.simulation",
    "StreamSettings": "settings.streaming",
    "TwoStageClustering": "batch.clustering.estimator",
    "WeatherSettings": "settings.reading",
    "WebSettings": "settings.service",
    "backtest": "api.backtest",
    "backup": "api.upkeep",
    "cluster": "api.cluster",
    "compact": "api.store",
    "configure": "api.store",
    "demo": "api.demo",
    "describe_clusters": "api.cluster",
    "exclude": "api.exclusions",
    "export": "api.export",
    "export_weather": "api.weather",
    "forecast": "api.forecast",
    "forecast_run": "api.forecast",
    "forecast_scores": "api.forecasts",
    "forecasts": "api.forecasts",
    "forget": "api.upkeep",
    "import_readings": "api.importing",
    "imports": "api.upkeep",
    "include": "api.exclusions",
    "init": "api.store",
    "inputs": "api.weather",
    "make_default": "api.forecasts",
    "profiles": "api.profiles",
    "read": "api.importing",
    "read_run": "api.forecasts",
    "register_meters": "api.meters",
    "replay": "api.replay",
    "run": "api.run",
    "scan": "api.export",
    "segment_history": "api.profiles",
    "send": "api.send",
    "serve": "api.serve",
    "serve_dashboard": "api.serve",
    "simulate": "api.simulate",
    "undo": "api.upkeep",
    "verify": "api.upkeep",
    "wavelet_energies": "batch.features.energies",
    "weather": "api.weather",
    "wer_distances": "batch.clustering.wer",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'loadkin' has no attribute {name!r}")
    return getattr(import_module(f"loadkin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
