# The built-in types, each the spec of a ViewerType. `!program` stands for the text of a file in programs/.

tensorboard:
  description: TensorBoard, on one folder of logs or several
  port: 6006
  locations: Many
  objectStores: [gs, s3, hdfs]
  readinessPath: data/environment
  activityPaths: [trainboard/activity]
  token: {scheme: Bearer, parameter: token}
  podTemplate:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - command: [python, -c, !program run_tensorboard.py]
          env:
            - {name: TMPDIR, value: /tmp}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: "1", memory: 2Gi}

files:
  description: A file browser (copyparty), read-only unless the viewer is writable
  port: 3923
  prefix: Keep
  readinessPath: "?h"
  token: {header: PW, parameter: pw}
  podTemplate:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - command: [python, -c, !program run_copyparty.py]
          env:
            - {name: TMPDIR, value: /tmp}

jupyter:
  description: JupyterLab
  port: 8888
  prefix: Keep
  locations: Optional
  writable: true
  volumeRole: Owner
  auth: Token
  readinessPath: api
  # The second tells of a kernel that computes in silence.
  activityPaths: &jupyter-activity [api/status, "api/kernels?no_track_activity=1"]
  token: {scheme: token, parameter: token}
  podTemplate:
    spec:
      enableServiceLinks: false
      containers:
        - command: [python, -c, !program run_jupyter.py]
          env:
            - {name: HOME, value: /tmp}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 2Gi}

serving:
  description: TensorFlow Serving's REST API, on a folder of numbered SavedModels
  port: 8501
  objectStores: [gs]
  volumeRole: Owner
  # Unlike the model's status, this fails until a version is loaded.
  readinessPath: v1/models/$(MODEL_NAME)/metadata
  podTemplate:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - image: tensorflow/serving:2.19.0
          command: [tensorflow_model_server]
          args:
            - --port=8500
            - --rest_api_port=$(PORT)
            - --model_name=$(MODEL_NAME)
            - --model_base_path=$(VIEWER_LOCATION)
          env:
            - {name: MODEL_NAME, value: $(VIEWER_NAME)}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 4Gi}

savedmodel:
  description: The same routes from a small Python server, which runs in any image that has TensorFlow
  port: 8501
  objectStores: [gs]
  volumeRole: Owner
  readinessPath: v1/models/$(MODEL_NAME)/metadata
  podTemplate:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      containers:
        - image: tensorflow/tensorflow:2.21.0
          command: [python, -c, !program run_savedmodel.py]
          env:
            - {name: MODEL_NAME, value: $(VIEWER_NAME)}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 4Gi}

notebook:
  description: A notebook image made for Kubeflow, which starts itself under NB_PREFIX
  port: 8888
  prefix: Keep
  locations: Optional
  writable: true
  volumeRole: Owner
  auth: Token
  activityPaths: *jupyter-activity
  podTemplate:
    spec:
      containers:
        - workingDir: /home/jovyan
          env:
            - {name: NB_PREFIX, value: $(VIEWER_ROUTE)}

custom:
  description: Whatever the viewer's own pod template runs
  prefix: Keep
  locations: Optional
  objectStores: [gs, s3, hdfs]
  token: {scheme: Bearer, parameter: token}
