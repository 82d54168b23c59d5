from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.kafka", "tests.models"]

# Seeded, and with no deadline: a first call may compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
