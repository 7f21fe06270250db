"""Checks that the tests of every page share."""


def collect_problems(page, allowed):
    """A list that grows with every error, message and dialog, and every URL that has no `allowed` start."""
    problems = []

    def check_request(request):
        if not request.url.startswith(allowed):
            problems.append(request.url)

    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", check_request)
    return problems
