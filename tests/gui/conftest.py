import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user who has never run the program."""
    from qtpy.QtCore import QSettings

    from napari_ibd.review import places

    monkeypatch.setattr(places, "user_data_path", lambda *_, **__: tmp_path / "home")
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def open_window(qtbot, home):
    """Opens the real window as `napari-ibd view` does, any number of times."""
    from gui.driving import Window

    from napari_ibd.gui.launch import has_display

    if not has_display():
        pytest.skip("needs a display with OpenGL, such as Xvfb")
    windows = []

    def open_window():
        windows.append(Window(qtbot))
        return windows[-1]

    yield open_window
    for window in windows:
        window.close()


@pytest.fixture
def window(open_window):
    return open_window()
