FROM python:3.12-slim
WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir ".[production]" \
    && useradd --system --create-home wbcportal \
    && install --directory --owner wbcportal --mode 700 /data
USER wbcportal
WORKDIR /home/wbcportal
ENV WBC_DATA_DIR=/data
CMD ["gunicorn", "wbcportal.wsgi", "--bind=0.0.0.0:8000", "--workers=2", "--threads=4"]
