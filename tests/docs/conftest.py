from tests.support.working_folder import cli, here  # noqa: F401
