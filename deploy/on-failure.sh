#!/bin/sh
# Run by screening-failure.service after a run that did not end with exit code 0.
# The status holds counts and UIDs, and no patient's name or ID. Replace `mail` with your site's own alert.

program=${SCREENING_PROGRAM:-/opt/screening/bin/screening}
config=${SCREENING_CONFIG:-/etc/screening/screening.toml}

if status=$("$program" status --config "$config" 2>&1); then
    subject="Glaucoma screening had a failure; the last good run is recent"
else
    subject="Glaucoma screening needs attention: no recent good run"
fi

printf '%s\n%s\n' "$subject" "$status"
printf '%s\n\nThe log: journalctl -u screening.service\n' "$status" | mail -s "$subject" "${SCREENING_MAIL_TO:-root}"
