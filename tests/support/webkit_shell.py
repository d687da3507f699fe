"""A bare WebKitGTK browser for WebDriver to start, whose profile is the folder that it is given.

Under automation, WebKit's own MiniBrowser is always private. It then has no HTTP cache, and
empties a cache in Cache Storage as soon as no page has it open.
"""

import ctypes
import sys
from ctypes import CFUNCTYPE, c_void_p

# GTK and GObject are found through it.
_library = ctypes.CDLL("libwebkit2gtk-4.1.so.0")
_callbacks = []


def c(name, *arguments):
    """Call a C function whose arguments and result are pointers, strings or small integers."""
    function = getattr(_library, name)
    function.restype = c_void_p
    return function(*(a.encode() if isinstance(a, str) else c_void_p(a) for a in arguments))


def on(source, signal, handler):
    """The handler is given the signal's first argument, if it has one."""
    callback = CFUNCTYPE(c_void_p, c_void_p, c_void_p)(lambda _, argument: handler(argument))
    _callbacks.append(callback)
    address = ctypes.cast(callback, c_void_p).value
    c("g_signal_connect_data", source, signal, address, None, None, 0)


def new(kind, properties):
    pairs = [part for pair in properties.items() for part in pair]
    return c("g_object_new", c(f"{kind}_get_type"), *pairs, None)


def open_window(properties):
    view = new("webkit_web_view", properties | {"is-controlled-by-automation": 1})
    settings = c("webkit_web_view_get_settings", view)
    c("webkit_settings_set_javascript_can_open_windows_automatically", settings, 1)
    window = c("gtk_window_new", 0)
    c("gtk_window_set_default_size", window, 1024, 768)
    c("gtk_container_add", window, view)
    c("gtk_widget_show_all", window)
    on(view, "create", lambda _: open_window({"related-view": view}))
    on(view, "close", lambda _: c("gtk_widget_destroy", window))
    return view


def main(profile):
    c("gtk_init", None, None)
    folders = {"base-data-directory": f"{profile}/data", "base-cache-directory": f"{profile}/cache"}
    context = new(
        "webkit_web_context",
        {
            "website-data-manager": new("webkit_website_data_manager", folders),
            "process-swap-on-cross-site-navigation-enabled": 1,
        },
    )

    def automate(session):
        c(
            "webkit_automation_session_set_application_info",
            session,
            c("webkit_application_info_new"),
        )
        on(session, "create-web-view", lambda _: open_window({"web-context": context}))

    on(context, "automation-started", automate)
    c("webkit_web_context_set_automation_allowed", context, 1)
    c("gtk_main")


if __name__ == "__main__":
    main(sys.argv[1])
