"""Sphinx's settings for the book."""

project = html_title = "minitensor"
language = "en"
extensions = ["myst_nb"]

myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
mathjax_path = "tex-svg.js"  # the site's own copy

nb_execution_mode = "off"  # the notebooks are committed with their outputs
nb_render_error_lexer = "myst-ansi"
nb_code_prompt_show = "Predicted? Show the output"
nb_code_prompt_hide = "Hide the output"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_copy_source = html_show_copyright = False
html_theme_options = {
    "top_of_page_buttons": [],
    "light_css_variables": {"color-brand-visited": "var(--color-brand-content)"},
    "dark_css_variables": {"color-brand-visited": "var(--color-brand-content)"},
}
