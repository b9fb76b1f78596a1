from docs import make_settings


def test_the_settings_page_is_up_to_date():
    assert make_settings.PAGE.read_text(encoding="utf-8") == make_settings.page()
