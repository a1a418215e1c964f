# A trial site: Orthanc, PostgreSQL and the job. Ports are published on loopback only. See docs/administration.md.
name: screening

services:
  screening:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    # One run and no daemon: start it with `docker compose run --rm screening`.
    profiles: [job]
    depends_on:
      orthanc:
        condition: service_started
      postgres:
        condition: service_healthy
    environment:
      TZ: ${TZ:-UTC}
      SCREENING_PACS__HOST: orthanc
      SCREENING_SEND__PDF: "true"
      SCREENING_DATABASE__URL: postgresql://screening@postgres/screening
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - ./screening.toml:/etc/screening/screening.toml:ro
      - site:/var/lib/screening
      - reports:/srv/glaucoma-reports
    tmpfs: [/tmp]
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      core: 0

  orthanc:
    image: orthancteam/orthanc:25.4.0
    restart: unless-stopped
    environment:
      ORTHANC__DICOM_AET: ORTHANC
      # Orthanc answers C-FIND and C-GET only from titles that it knows. C-GET does not use this address.
      ORTHANC__DICOM_MODALITIES: '{"screening": ["SCREENING", "screening", 11112]}'
      ORTHANC__AUTHENTICATION_ENABLED: "true"
      ORTHANC__REGISTERED_USERS: '{"admin": "${ORTHANC_PASSWORD:?Set ORTHANC_PASSWORD}"}'
    ports:
      - 127.0.0.1:4242:4242
      - 127.0.0.1:8042:8042
    volumes:
      - orthanc:/var/lib/orthanc/db

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: screening
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=screening]
      interval: 5s
      retries: 24
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  site:
  reports:
  orthanc:
  postgres:
