FROM python:3.12-slim
WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --constraint requirements-dev.txt ".[production,s3,slides]" \
    && useradd --system --uid 999 --create-home wbcportal \
    && install --directory --owner wbcportal --mode 700 /data /backups
USER wbcportal
WORKDIR /home/wbcportal
ENV WBC_DATA_DIR=/data WBC_LOG_FORMAT=json WEB_CONCURRENCY=2
CMD ["gunicorn", "--config", "python:wbcportal.ops.serving", "--bind", "0.0.0.0:8000"]
