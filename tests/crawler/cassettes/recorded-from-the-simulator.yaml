interactions:
- request:
    body: user_id=1%40N00&page=1&per_page=500&extras=date_upload%2Ctags%2Cdate_taken%2Cgeo%2Clicense%2Cviews%2Cdescription%2Curl_m%2Cmedia%2Cowner_name&method=flickr.people.getPublicPhotos&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '207'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"photos": {"page": 1, "pages": 1, "perpage": 500, "total": "3", "photo":
        [{"id": "1000300", "owner": "1@N00", "secret": "ab12cd34ef", "server": "28",
        "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "300", "title": "",
        "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy": 0, "license":
        0, "datetaken": "1970-01-01 00:05:00", "datetakenunknown": "1", "description":
        {"_content": ""}, "url_m": "https://photos.invalid/28/1000300_ab12cd34ef.jpg",
        "ownername": "1"}, {"id": "1000200", "owner": "1@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "200",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:03:20", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/1000200_ab12cd34ef.jpg",
        "ownername": "1"}, {"id": "1000100", "owner": "1@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "100",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:01:40", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/1000100_ab12cd34ef.jpg",
        "ownername": "1"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '1314'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=1%40N00&page=1&per_page=1000&method=flickr.contacts.getPublicList&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '102'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"contacts": {"page": 1, "pages": 1, "perpage": 1000, "total": "2",
        "per_page": 1000, "contact": [{"nsid": "2@N00", "username": "2", "iconserver":
        "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}, {"nsid": "3@N00", "username":
        "3", "iconserver": "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}]},
        "stat": "ok"}'
    headers:
      Content-Length:
      - '319'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=2%40N00&page=1&per_page=500&extras=date_upload%2Ctags%2Cdate_taken%2Cgeo%2Clicense%2Cviews%2Cdescription%2Curl_m%2Cmedia%2Cowner_name&method=flickr.people.getPublicPhotos&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '207'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"photos": {"page": 1, "pages": 1, "perpage": 500, "total": "3", "photo":
        [{"id": "2000300", "owner": "2@N00", "secret": "ab12cd34ef", "server": "28",
        "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "300", "title": "",
        "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy": 0, "license":
        0, "datetaken": "1970-01-01 00:05:00", "datetakenunknown": "1", "description":
        {"_content": ""}, "url_m": "https://photos.invalid/28/2000300_ab12cd34ef.jpg",
        "ownername": "2"}, {"id": "2000200", "owner": "2@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "200",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:03:20", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/2000200_ab12cd34ef.jpg",
        "ownername": "2"}, {"id": "2000100", "owner": "2@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "100",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:01:40", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/2000100_ab12cd34ef.jpg",
        "ownername": "2"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '1314'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=2%40N00&page=1&per_page=1000&method=flickr.contacts.getPublicList&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '102'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"contacts": {"page": 1, "pages": 1, "perpage": 1000, "total": "2",
        "per_page": 1000, "contact": [{"nsid": "3@N00", "username": "3", "iconserver":
        "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}, {"nsid": "4@N00", "username":
        "4", "iconserver": "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}]},
        "stat": "ok"}'
    headers:
      Content-Length:
      - '319'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=3%40N00&page=1&per_page=500&extras=date_upload%2Ctags%2Cdate_taken%2Cgeo%2Clicense%2Cviews%2Cdescription%2Curl_m%2Cmedia%2Cowner_name&method=flickr.people.getPublicPhotos&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '207'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"photos": {"page": 1, "pages": 1, "perpage": 500, "total": "3", "photo":
        [{"id": "3000300", "owner": "3@N00", "secret": "ab12cd34ef", "server": "28",
        "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "300", "title": "",
        "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy": 0, "license":
        0, "datetaken": "1970-01-01 00:05:00", "datetakenunknown": "1", "description":
        {"_content": ""}, "url_m": "https://photos.invalid/28/3000300_ab12cd34ef.jpg",
        "ownername": "3"}, {"id": "3000200", "owner": "3@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "200",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:03:20", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/3000200_ab12cd34ef.jpg",
        "ownername": "3"}, {"id": "3000100", "owner": "3@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "100",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:01:40", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/3000100_ab12cd34ef.jpg",
        "ownername": "3"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '1314'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=3%40N00&page=1&per_page=1000&method=flickr.contacts.getPublicList&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '102'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"contacts": {"page": 1, "pages": "1", "perpage": 1000, "total": 1,
        "per_page": 1000, "contact": [{"nsid": "1@N00", "username": "1", "iconserver":
        "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '216'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=4%40N00&page=1&per_page=500&extras=date_upload%2Ctags%2Cdate_taken%2Cgeo%2Clicense%2Cviews%2Cdescription%2Curl_m%2Cmedia%2Cowner_name&method=flickr.people.getPublicPhotos&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '207'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"photos": {"page": 1, "pages": 1, "perpage": 500, "total": "3", "photo":
        [{"id": "4000300", "owner": "4@N00", "secret": "ab12cd34ef", "server": "28",
        "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "300", "title": "",
        "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy": 0, "license":
        0, "datetaken": "1970-01-01 00:05:00", "datetakenunknown": "1", "description":
        {"_content": ""}, "url_m": "https://photos.invalid/28/4000300_ab12cd34ef.jpg",
        "ownername": "4"}, {"id": "4000200", "owner": "4@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "200",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:03:20", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/4000200_ab12cd34ef.jpg",
        "ownername": "4"}, {"id": "4000100", "owner": "4@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "100",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:01:40", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/4000100_ab12cd34ef.jpg",
        "ownername": "4"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '1314'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=4%40N00&page=1&per_page=1000&method=flickr.contacts.getPublicList&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '102'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"contacts": {"page": 1, "pages": "1", "perpage": 1000, "total": 1,
        "per_page": 1000, "contact": [{"nsid": "5@N00", "username": "5", "iconserver":
        "37", "iconfarm": 4, "ignored": 0, "rev_ignored": 0}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '216'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=5%40N00&page=1&per_page=500&extras=date_upload%2Ctags%2Cdate_taken%2Cgeo%2Clicense%2Cviews%2Cdescription%2Curl_m%2Cmedia%2Cowner_name&method=flickr.people.getPublicPhotos&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '207'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"photos": {"page": 1, "pages": 1, "perpage": 500, "total": "3", "photo":
        [{"id": "5000300", "owner": "5@N00", "secret": "ab12cd34ef", "server": "28",
        "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "300", "title": "",
        "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy": 0, "license":
        0, "datetaken": "1970-01-01 00:05:00", "datetakenunknown": "1", "description":
        {"_content": ""}, "url_m": "https://photos.invalid/28/5000300_ab12cd34ef.jpg",
        "ownername": "5"}, {"id": "5000200", "owner": "5@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "200",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:03:20", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/5000200_ab12cd34ef.jpg",
        "ownername": "5"}, {"id": "5000100", "owner": "5@N00", "secret": "ab12cd34ef",
        "server": "28", "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "100",
        "title": "", "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy":
        0, "license": 0, "datetaken": "1970-01-01 00:01:40", "datetakenunknown": "1",
        "description": {"_content": ""}, "url_m": "https://photos.invalid/28/5000100_ab12cd34ef.jpg",
        "ownername": "5"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '1314'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=1%40N00&invitation_only=1&method=flickr.people.getPublicGroups&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '99'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"groups": {"group": [{"nsid": "70@N00", "name": "70", "iconfarm":
        6, "iconserver": "54", "admin": "", "invitation_only": 0, "members": "1",
        "pool_count": "2"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '176'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=2%40N00&invitation_only=1&method=flickr.people.getPublicGroups&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '99'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"groups": {"group": [{"nsid": "70@N00", "name": "70", "iconfarm":
        6, "iconserver": "54", "admin": "", "invitation_only": 0, "members": "1",
        "pool_count": "2"}, {"nsid": "71@N00", "name": "71", "iconfarm": 6, "iconserver":
        "54", "admin": "", "invitation_only": 0, "members": "1", "pool_count": "0"}]},
        "stat": "ok"}'
    headers:
      Content-Length:
      - '315'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=3%40N00&invitation_only=1&method=flickr.people.getPublicGroups&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '99'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"groups": {"group": []}, "stat": "ok"}'
    headers:
      Content-Length:
      - '39'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=4%40N00&invitation_only=1&method=flickr.people.getPublicGroups&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '99'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"groups": {"group": []}, "stat": "ok"}'
    headers:
      Content-Length:
      - '39'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: user_id=5%40N00&invitation_only=1&method=flickr.people.getPublicGroups&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '99'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"groups": {"group": []}, "stat": "ok"}'
    headers:
      Content-Length:
      - '39'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
- request:
    body: group_id=70%40N00&page=1&per_page=500&extras=date_upload%2Ctags%2Cdate_taken%2Cgeo%2Clicense%2Cviews%2Cdescription%2Curl_m%2Cmedia%2Cowner_name&method=flickr.groups.pools.getPhotos&format=json&nojsoncallback=1
    headers:
      Accept:
      - !!binary |
        Ki8q
      Accept-Encoding:
      - !!binary |
        Z3ppcCwgZGVmbGF0ZSwgenN0ZA==
      Connection:
      - !!binary |
        a2VlcC1hbGl2ZQ==
      Content-Length:
      - '209'
      Content-Type:
      - !!binary |
        YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk
      User-Agent:
      - !!binary |
        dGFnZmllbGQvMC4yLjA=
    method: POST
    uri: http://127.0.0.1:45233/services/rest/
  response:
    body:
      string: '{"photos": {"page": 1, "pages": 1, "perpage": 500, "total": "2", "photo":
        [{"id": "9000200", "owner": "9@N00", "secret": "ab12cd34ef", "server": "28",
        "farm": 3, "ispublic": 1, "isfriend": 0, "dateupload": "200", "title": "",
        "tags": "sea bluesky", "latitude": 0, "longitude": 0, "accuracy": 0, "license":
        0, "datetaken": "1970-01-01 00:03:20", "datetakenunknown": "1", "description":
        {"_content": ""}, "url_m": "https://photos.invalid/28/9000200_ab12cd34ef.jpg",
        "ownername": "9", "dateadded": "500"}, {"id": "2000100", "owner": "2@N00",
        "secret": "ab12cd34ef", "server": "28", "farm": 3, "ispublic": 1, "isfriend":
        0, "dateupload": "100", "title": "", "tags": "sea bluesky", "latitude": 0,
        "longitude": 0, "accuracy": 0, "license": 0, "datetaken": "1970-01-01 00:01:40",
        "datetakenunknown": "1", "description": {"_content": ""}, "url_m": "https://photos.invalid/28/2000100_ab12cd34ef.jpg",
        "ownername": "2", "dateadded": "400"}]}, "stat": "ok"}'
    headers:
      Content-Length:
      - '946'
      Content-Type:
      - application/json
      Date:
      - Tue, 05 Jan 2027 22:14:46 GMT
      Server:
      - BaseHTTP Python/3.15.1
    status:
      code: 200
      message: OK
version: 1
