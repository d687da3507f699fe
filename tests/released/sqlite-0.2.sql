PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE blobs (
            id TEXT NOT NULL, hash TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (id, hash)
        );
INSERT INTO "blobs" VALUES('frozen','4e27e1f355325927f676ffdd5258b33f812edf7296b072e4d2a6075c0498fdf5',X'89504E470D0A1A0A0000000D4948445200000004000000040802000000269309290000001049444154789C63FCCF80004C0C44710033D101073A843EB80000000049454E44AE426082');
INSERT INTO "blobs" VALUES('frozen','f83e039796c6453a10f5519e39fd113901572316a1a8ea07cb525d2801dfd074',X'4772C3BCC39F65');
CREATE TABLE conversations (
            id TEXT PRIMARY KEY, title TEXT NOT NULL, updated REAL NOT NULL, length INTEGER NOT NULL
        );
INSERT INTO "conversations" VALUES('frozen','my card is 4111',1.79890033515756773952e+09,23);
INSERT INTO "conversations" VALUES('py-agent:shared:Memory','py-agent:shared:Memory',1.79890033516237163539e+09,1);
CREATE TABLE entries (
            id TEXT NOT NULL, position INTEGER NOT NULL, line TEXT NOT NULL,
            PRIMARY KEY (id, position)
        );
INSERT INTO "entries" VALUES('frozen',0,'{"type":"log","version":2}');
INSERT INTO "entries" VALUES('frozen',1,'{"type":"blob","hash":"4e27e1f355325927f676ffdd5258b33f812edf7296b072e4d2a6075c0498fdf5"}');
INSERT INTO "entries" VALUES('frozen',2,'{"type":"blob","hash":"f83e039796c6453a10f5519e39fd113901572316a1a8ea07cb525d2801dfd074"}');
INSERT INTO "entries" VALUES('frozen',3,'{"type":"message","message":{"id":"msg_7dce7ee829d90dc117","parts":[{"type":"text","text":"my card is 4111"}],"role":"user"}}');
INSERT INTO "entries" VALUES('frozen',4,'{"type":"message","message":{"id":"msg_2286c6576d1a283d53","parts":[{"type":"text","text":"Heard: my card is 4111"}],"role":"assistant","stop":"stop","usage":{"input":67,"output":6,"cache_read":0,"cache_write":0,"cost":0.073},"model":"mock","agent":"front"}}');
INSERT INTO "entries" VALUES('frozen',5,'{"type":"branch","kind":"edit","message_id":"msg_7dce7ee829d90dc117"}');
INSERT INTO "entries" VALUES('frozen',6,'{"type":"file","path":"photo.png","hash":"4e27e1f355325927f676ffdd5258b33f812edf7296b072e4d2a6075c0498fdf5"}');
INSERT INTO "entries" VALUES('frozen',7,'{"type":"file","path":"notes.txt","hash":"f83e039796c6453a10f5519e39fd113901572316a1a8ea07cb525d2801dfd074"}');
INSERT INTO "entries" VALUES('frozen',8,'{"type":"attached","message_id":"msg_16fb265b9d8e563f6d","paths":["photo.png","notes.txt"]}');
INSERT INTO "entries" VALUES('frozen',9,'{"type":"message","message":{"id":"msg_16fb265b9d8e563f6d","parts":[{"type":"text","text":"hello"},{"type":"text","text":"[Attached: photo.png, notes.txt]"},{"type":"file","name":"photo.png","media_type":"image/png","data":""}],"role":"user","attachments":["photo.png","notes.txt"]},"blobs":["4e27e1f355325927f676ffdd5258b33f812edf7296b072e4d2a6075c0498fdf5"]}');
INSERT INTO "entries" VALUES('frozen',10,'{"type":"message","message":{"id":"msg_f738491934cdd3bab7","parts":[{"type":"text","text":"Heard: hello"}],"role":"assistant","stop":"stop","usage":{"input":109,"output":3,"cache_read":0,"cache_write":0,"cost":0.112},"model":"mock","agent":"front","turn_context":{"Files":"The conversation''s files:\nnotes.txt (7 bytes)\nphoto.png (73 bytes)"}}}');
INSERT INTO "entries" VALUES('frozen',11,'{"type":"rating","message_id":"msg_f738491934cdd3bab7","rating":"down","comment":"a retracted comment"}');
INSERT INTO "entries" VALUES('frozen',12,'{"type":"rating","message_id":"msg_f738491934cdd3bab7","rating":"up"}');
INSERT INTO "entries" VALUES('frozen',13,'{"type":"file","path":"photo.png"}');
INSERT INTO "entries" VALUES('frozen',14,'{"type":"message","message":{"id":"msg_9e61dc21e7fdb1cdb0","parts":[{"type":"text","text":"[[[\"remember\", {\"text\": \"Has a dog called Rex\"}]]]"}],"role":"user"}}');
INSERT INTO "entries" VALUES('frozen',15,'{"type":"message","message":{"id":"msg_d51ad34992cb9fbaea","parts":[{"type":"tool_call","id":"call_12aeb003","name":"remember","arguments":{"text":"Has a dog called Rex"}}],"role":"assistant","stop":"tool_use","usage":{"input":155,"output":8,"cache_read":0,"cache_write":0,"cost":0.163},"model":"mock","agent":"front","turn_context":{"Files":"The conversation''s files:\nnotes.txt (7 bytes)"}}}');
INSERT INTO "entries" VALUES('frozen',16,'{"type":"started","call_id":"call_12aeb003"}');
INSERT INTO "entries" VALUES('frozen',17,'{"type":"message","message":{"id":"msg_51f9ac91599122581b","parts":[{"type":"text","text":"Remembered, with the id 1."}],"role":"tool","call_id":"call_12aeb003","name":"remember","status":"ok","details":null,"seconds":0.016}}');
INSERT INTO "entries" VALUES('frozen',18,'{"type":"message","message":{"id":"msg_9ec24ba93561c72b18","parts":[{"type":"text","text":"Done."}],"role":"assistant","stop":"stop","usage":{"input":196,"output":2,"cache_read":0,"cache_write":0,"cost":0.198},"model":"mock","agent":"front"}}');
INSERT INTO "entries" VALUES('frozen',19,'{"type":"withdrawn","message_id":"msg_f287da10fb58600040"}');
INSERT INTO "entries" VALUES('frozen',20,'{"type":"message","message":{"id":"msg_91531c9aeff851b085","parts":[{"type":"text","text":"[[[\"pay\", {\"amount\": 5}]]]"}],"role":"user"}}');
INSERT INTO "entries" VALUES('frozen',21,'{"type":"message","message":{"id":"msg_11c5b46e88c82abd57","parts":[{"type":"tool_call","id":"call_f6eeb445","name":"pay","arguments":{"amount":5}}],"role":"assistant","stop":"tool_use","usage":{"input":204,"output":3,"cache_read":0,"cache_write":0,"cost":0.207},"model":"mock","agent":"front"}}');
INSERT INTO "entries" VALUES('frozen',22,'{"type":"approval","call":{"type":"tool_call","id":"call_f6eeb445","name":"pay","arguments":{"amount":5}},"agent":"front","proposed":false}');
INSERT INTO "entries" VALUES('py-agent:shared:Memory',0,'{"version":1,"data":{"notes":{"1":"Has a dog called Rex"},"last_id":1}}');
COMMIT;
