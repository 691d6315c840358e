"""The Grafana dashboard. After a change, run `python deploy/grafana/dashboard.py` to write clearcast.json."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Queries = dict[str, str]  # By legend, or by column.
Settings = dict[str, object]  # Field settings, by Grafana's names.
Columns = dict[str, tuple[str, Settings]]  # Each one's query and look.

SOURCE = model.DataSourceRef("prometheus", "${datasource}")
SCORE = 'slot="$slot",days_ahead="$days_ahead",classes="$classes",window="$window"'
POWER_SCORE = 'slot="$slot",days_ahead="$days_ahead",window="$window"'
STATION = 'station="$station"'
PLANT = 'station="$plant"'  # Or a portfolio.
SCORED = '__name__=~"clearcast_(power_)?scored_days",station=~"$station|$plant"'
JOULES_PER_WH = 3600
FIRING = 'ALERTS{alertname=~"Clearcast.+",alertstate="firing"}'
LABELS = {2: ("cloudy", "clear"), 3: ("cloudy", "mixed", "clear")}
COLOURS = {
    "cloudy": "#9db2c8",
    "mixed": "#e6dcc0",
    "clear": "#f7c04a",
    "published": "#3d8fd6",
    "persistence": "#8793a0",
    "measured": "#e8842c",
    "P50": "#3d8fd6",
    "P10": "#9cc3e6",
    "P90": "#9cc3e6",
}
DATE = "time:ddd D MMM"
SHARE: Settings = {"unit": "percentunit", "decimals": 0}
FINE_SHARE: Settings = {"unit": "percentunit", "decimals": 1}
POWER: Settings = {"unit": "watt"}
ENERGY: Settings = {"unit": "watth"}
COUNT: Settings = {"decimals": 0}


def fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def words(texts: dict[int, str], colours: dict[str, str] = COLOURS) -> list[model.ValueMapping]:
    results = {str(value): model.ValueMappingResult(text, colours[text]) for value, text in texts.items()}
    return [model.ValueMap(results)]


def override(panel: Any, name: str, settings: Settings) -> None:
    panel.override_by_name(name, [model.DynamicConfigValue(*item) for item in settings.items()])


def fill(panel: Any, title: str, width: int, height: int, queries: Queries) -> Any:
    """Graphs ask for the time range, and the other panels for the present."""
    panel.title(title).span(width).height(height).datasource(SOURCE)
    for letter, (legend, expr) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expr)
        query.range() if isinstance(panel, timeseries.Panel) else query.instant()
        query.format(PromQueryFormat.TABLE) if isinstance(panel, table.Panel) else query.legend_format(legend)
        panel.with_target(query)
        if legend in COLOURS:
            override(panel, legend, {"color": fixed(COLOURS[legend]).build()})
    return panel


def last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def figure(title: str, width: int, queries: Queries, height: int = 4) -> Any:
    panel = fill(stat.Panel(), title, width, height, queries).color_scheme(fixed("text"))
    return panel.reduce_options(last_value()).graph_mode(style.BigValueGraphMode.NONE)


def shares(title: str, width: int, height: int, queries: Queries) -> Any:
    panel = fill(bargauge.Panel(), title, width, height, queries).reduce_options(last_value())
    panel.orientation(style.VizOrientation.HORIZONTAL).display_mode(style.BarGaugeDisplayMode.BASIC)
    return panel.unit("percentunit").decimals(0).min(0).max(1).color_scheme(fixed("#b5c4d3"))


def graph(title: str, width: int, unit: str, queries: Queries) -> Any:
    panel = fill(timeseries.Panel(), title, width, 8, queries).unit(unit).line_width(2)
    legend = common.VizLegendOptions().show_legend(True).display_mode(style.LegendDisplayMode.LIST)
    panel.legend(legend.placement(style.LegendPlacement.BOTTOM))
    return panel.line_interpolation(style.LineInterpolation.STEP_AFTER)


def listing(title: str, width: int, by: str, columns: Columns) -> Any:
    """A row for each value of the labels `by`. Grafana names a query's column `Value #A`."""
    queries = {name: f"max by ({by}) ({expr})" for name, (expr, _) in columns.items()}
    panel = fill(table.Panel(), title, width, 9, queries).show_header(True)
    names = {f"Value #{letter}": name for letter, name in zip(ascii_uppercase, columns, strict=False)}
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    arrangement = {"excludeByName": {"Time": True, "Value": True}, "renameByName": names}
    panel.with_transformation(model.DataTransformerConfig("organize", options=arrangement))
    for name, (_, settings) in columns.items():
        override(panel, name, settings)
    return panel


def rate(name: str, *more: str) -> str:
    return f'clearcast_confusion_rate{{{",".join((SCORE, *more))},model="{name}"}}'


def pooled(name: str) -> str:
    days = f"clearcast_scored_days{{{SCORE}}}"
    return f"sum({rate(name)} * ignoring (model) {days}) / sum({days} > 0)"


def fleet() -> list[Any]:
    def called(count: int) -> tuple[str, Settings]:
        look: Settings = {
            "mappings": words(dict(enumerate(LABELS[count], 1))),
            "custom.cellOptions": {"type": "color-background"},
        }
        return f'clearcast_forecast_class{{classes="{count}"}}', look

    states = words(
        {0: "down", 1: "failing", 2: "healthy"}, {"down": "red", "failing": "red", "healthy": "green"}
    )
    columns: Columns = {
        "date": ("clearcast_forecast_date_timestamp_seconds * 1000", {"unit": DATE}),
        "2 classes": called(2),
        "chance of clear": ('clearcast_forecast_probability{classes="2",class="2"}', SHARE),
        "3 classes": called(3),
        "CR": (rate("published"), SHARE),
        "persistence CR": (rate("persistence"), SHARE),
        "data age": ('clearcast_data_age_seconds{feed=~"source|meter"}', {"unit": "s", "decimals": 0}),
    }
    both = {name: pooled(name) for name in ("published", "persistence")}
    health = 'min(clearcast_healthy + 1 or up{job="clearcast"} == 0)'
    return [
        figure("Daemon", 4, {"daemon": health}).mappings(states),
        figure("Stations", 4, {"stations": "count(clearcast_polar_night)"}),
        figure("Alerts firing", 4, {"alerts": f"count({FIRING}) or vector(0)"}),
        figure("Confusion rate of all stations, $window", 12, both).unit("percentunit").decimals(1),
        listing("Latest forecasts", 16, "station", columns),
        listing("Alerts", 8, "alertname, station, webhook", {"firing": (FIRING, {})}).no_value("None"),
    ]


def station() -> list[Any]:
    def chances(count: int) -> Any:
        queries = {
            label: f'clearcast_forecast_probability{{{STATION},classes="{count}",class="{number}"}}'
            for number, label in enumerate(LABELS[count], 1)
        }
        return shares(f"Chances of {count} classes", 9, 5, queries)

    def own(name: str, legend: str) -> Queries:
        return {legend: f"clearcast_{name}{{{STATION}}}"}

    date = {"date": f"clearcast_forecast_date_timestamp_seconds{{{STATION}}} * 1000"}
    both = {name: rate(name, STATION) for name in ("published", "persistence")}
    models = {"{{model}}": f"sort(clearcast_confusion_rate{{{SCORE},{STATION}}})"}
    side_by_side = shares("The models' confusion rates, $window", 9, 8, models)
    for name in both:
        override(side_by_side, name, {"color": fixed(COLOURS[name]).build()})
    return [
        figure("Latest forecast is for", 6, date, height=5).unit(DATE),
        chances(2),
        chances(3),
        graph("Confusion rate over a rolling $window", 15, "percentunit", both)
        .min(0)
        .description("The share of scored days whose class was wrong. Lower is better."),
        side_by_side.description("Lower is better. Guidance is scored only on the days that had some."),
        graph("Brier score, $window", 8, "none", {"{{model}}": f"clearcast_brier_score{{{SCORE},{STATION}}}"})
        .min(0)
        .description("The squared error of the chances: 0 at best, 2 at worst."),
        graph("Measured index", 8, "none", own("observed_index", "last good day"))
        .min(0)
        .description("Measured over clear-sky irradiation. A day appears once it is over."),
        graph("Forecast index", 8, "none", own("forecast_index", "{{level}}"))
        .min(0)
        .description("Quantiles of the latest forecast, from the moment of issue."),
        graph("Data age", 8, "s", own("data_age_seconds", "{{feed}}")).min(0),
        graph("Sensor gain", 8, "percentunit", own("sensor_gain_ratio", "gain")).no_value(
            "Too few clear days"
        ),
        graph("Noon against solar noon", 8, "s", own("clock_error_seconds", "later by")).no_value(
            "Needs sub-daily readings"
        ),
    ]


def plant() -> list[Any]:
    def forecast(level: str) -> str:
        return f'clearcast_forecast_power_watts{{{PLANT},level="{level}"}}'

    def score(name: str, *more: str) -> str:
        return f"clearcast_{name}{{{','.join((POWER_SCORE, PLANT, *more))}}}"

    levels = {level.upper(): forecast(level) for level in ("p90", "p50", "p10")}
    power = graph(
        "Power against the meter",
        24,
        "watt",
        levels | {"measured": f"clearcast_measured_power_watts{{{PLANT}}}"},
    )
    override(power, "P90", {"custom.fillBelowTo": "P10", "custom.fillOpacity": 25, "custom.lineWidth": 0})
    override(power, "P10", {"custom.lineWidth": 0})
    errors: Columns = {
        "days": (score("power_scored_days"), COUNT),
        "MAE": (score("power_mae_watts"), POWER),
        "of capacity": (score("power_mae_capacity_ratio"), FINE_SHARE),
        "published MAE there": (score("published_power_mae_watts"), POWER),
        "RMSE": (score("power_rmse_watts"), POWER),
        "bias": (score("power_bias_watts"), POWER),
        "pinball": (score("power_pinball_watts"), POWER),
        "inside P10 to P90": (score("power_coverage_ratio"), SHARE),
    }
    costs = {"{{model}}": score("imbalance_cost"), "published P50": score("p50_imbalance_cost")}
    updates = f'clearcast_update_mae_watts{{{PLANT},window="$window",model="published"}}'
    return [
        power.min(0)
        .time_from("2d")
        .description("The newest forecast of each interval, as it stood at the time."),
        listing("Power errors, $window", 15, "model", errors).height(8),
        graph(
            "MAE as a share of capacity, $window",
            9,
            "percentunit",
            {"{{model}}": score("power_mae_capacity_ratio")},
        ).min(0),
        graph("Imbalance cost, $window", 8, "none", costs).min(0).no_value("Needs a slot with a bid"),
        graph("MAE of updates, $window", 8, "watt", {"{{lead_minutes}} min ahead": updates})
        .min(0)
        .no_value("Needs a slot with every_minutes"),
        graph(
            "Yield, of what the weather allowed",
            8,
            "percentunit",
            {"yield": f"clearcast_yield_ratio{{{PLANT}}}"},
        )
        .min(0)
        .no_value("Needs a plant's meter"),
    ]


def portfolios() -> list[Any]:
    def of_portfolios(expr: str) -> str:
        return f"({expr}) and on (station) clearcast_portfolio_members"

    def energy(level: str) -> tuple[str, Settings]:
        return f'clearcast_forecast_energy_joules{{level="{level}"}} / {JOULES_PER_WH}', ENERGY

    published = f'{{{POWER_SCORE},model="published"}}'
    columns: Columns = {
        "plants": ("clearcast_portfolio_members", COUNT),
        "missing": ("clearcast_portfolio_missing_members", COUNT),
        "forecast now": ('clearcast_forecast_power_watts{level="p50"}', POWER),
        "measured now": ("clearcast_measured_power_watts", POWER),
        "date": ("clearcast_forecast_date_timestamp_seconds * 1000", {"unit": DATE}),
        **{level.upper(): energy(level) for level in ("p10", "p50", "p90")},
        "MAE of capacity": (f"clearcast_power_mae_capacity_ratio{published}", FINE_SHARE),
        "cost of the bid": (f"clearcast_imbalance_cost{published}", COUNT),
        "cost of P50": (f"clearcast_p50_imbalance_cost{published}", COUNT),
    }
    own = {name: (of_portfolios(expr), look) for name, (expr, look) in columns.items()}
    return [listing("Portfolios", 24, "station", own).height(6).no_value("–")]


def service() -> list[Any]:
    hourly = {
        f"{{{{webhook}}}} {word}": f"increase(clearcast_{name}_total[1h])"
        for word, name in (
            ("delivered", "deliveries"),
            ("failed", "delivery_failures"),
            ("dropped", "dropped_deliveries"),
        )
    }
    jobs: Columns = {
        "last success": ("clearcast_job_last_success_timestamp_seconds * 1000", {"unit": "dateTimeFromNow"}),
        "failures in 24 h": ("increase(clearcast_job_failures_total[1d])", {"decimals": 0}),
    }
    return [
        graph("Pending deliveries", 8, "none", {"{{webhook}}": "clearcast_pending_deliveries"}).min(0),
        graph("Deliveries in the past hour", 8, "none", hourly).min(0).decimals(0),
        listing("Jobs", 8, "name", jobs).height(8),
    ]


def choice(name: str, series: str, label: str | None = None) -> dashboard.QueryVariable:
    variable = (
        dashboard.QueryVariable(name).id(name).label(name.replace("_", " ").capitalize()).datasource(SOURCE)
    )
    variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(model.VariableSort.ALPHABETICAL_ASC)
    return variable.query(f"label_values({series}, {label or name})")


def one_of(name: str, values: list[str], first: str) -> dashboard.CustomVariable:
    variable = dashboard.CustomVariable(name).id(name).label(name.capitalize()).values(",".join(values))
    variable.options([model.VariableOption(value == first, value, value) for value in values])
    return variable.current(model.VariableOption(True, first, first))


def render() -> str:
    board = dashboard.Dashboard("Clearcast").uid("clearcast").tags(["clearcast"])
    # A forecast's date is exported as 00:00 UTC, which is the day before in a western browser's zone.
    board.timezone("utc").time("now-14d", "now").refresh("5m")
    board.variables(
        [
            dashboard.DatasourceVariable("datasource").label("Prometheus").type("prometheus"),
            choice("station", "clearcast_polar_night"),
            choice("plant", "clearcast_forecast_energy_joules", "station"),
            choice("slot", f"{{{SCORED}}}"),
            choice("days_ahead", f'{{{SCORED},slot="$slot"}}'),
            one_of("classes", ["2", "3"], "2"),
            one_of("window", ["30d", "90d", "365d"], "90d"),
        ]
    )
    rows = {
        "Fleet": fleet(),
        "Station $station": station(),
        "Power of $plant": plant(),
        "Portfolios": portfolios(),
        "Service": service(),
    }
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, placed in enumerate(built.panels or (), 1):
        placed.id_val = number
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("clearcast.json").write_text(render())
