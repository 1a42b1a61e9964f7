BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('cross3dvg_0001');
CREATE TABLE audits (
	id INTEGER NOT NULL, 
	source VARCHAR NOT NULL, 
	population INTEGER NOT NULL, 
	seed BIGINT NOT NULL, 
	CONSTRAINT pk_audits PRIMARY KEY (id)
);
INSERT INTO "audits" VALUES(1,'collected here',3,0);
CREATE TABLE invitations (
	id INTEGER NOT NULL, 
	secret VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	quota INTEGER, 
	completion_code VARCHAR, 
	revoked BOOLEAN NOT NULL, 
	CONSTRAINT pk_invitations PRIMARY KEY (id), 
	CONSTRAINT uq_invitations_secret UNIQUE (secret)
);
INSERT INTO "invitations" VALUES(1,'mK2D-Fjew_9lINurUIXNpb1B','personal','ann',NULL,NULL,0);
INSERT INTO "invitations" VALUES(2,'YyVXhTGVRO_nuZ4iQMo72kvH','personal','bob',NULL,NULL,0);
INSERT INTO "invitations" VALUES(3,'Di1Q1FkXD2mnQQyJJ4EWv87o','personal','eve',NULL,NULL,0);
INSERT INTO "invitations" VALUES(4,'fuS4gqQMQR85XjULmcWyzVXG','crowd','batch',2,NULL,0);
INSERT INTO "invitations" VALUES(5,'BtTPiVrmCSjfCZG4glQkVQOQ','personal','cy',NULL,NULL,0);
CREATE TABLE leases (
	id VARCHAR NOT NULL, 
	task_id INTEGER NOT NULL, 
	worker_id INTEGER NOT NULL, 
	state VARCHAR NOT NULL, 
	draft VARCHAR NOT NULL, 
	model_assisted BOOLEAN NOT NULL, 
	outcome VARCHAR, 
	picked_id BIGINT, 
	started DOUBLE NOT NULL, 
	finished DOUBLE, 
	CONSTRAINT pk_leases PRIMARY KEY (id), 
	CONSTRAINT fk_leases_task_id FOREIGN KEY(task_id) REFERENCES tasks (id), 
	CONSTRAINT fk_leases_worker_id FOREIGN KEY(worker_id) REFERENCES workers (id)
);
INSERT INTO "leases" VALUES('1JA4cLG7X2nyg2APdhWOCBtx',1,1,'done','',1,'written',NULL,1.79889299159275531771e+09,1.79889299165737915038e+09);
INSERT INTO "leases" VALUES('dqkDAdsKxEr_LQjLh1k8lfXe',7,2,'done','',0,'right',11,1.79889299174894881248e+09,1.79889299177749800683e+09);
INSERT INTO "leases" VALUES('KmTcFughkH9opVydZmLXvrbE',8,2,'done','',1,'written',NULL,1.79889299186870169639e+09,1.79889299189322113986e+09);
INSERT INTO "leases" VALUES('5rU6ObuZlFZLjeOIhnIZIp3b',9,1,'done','',0,'right',11,1.79889299195038533207e+09,1.79889299198075795173e+09);
INSERT INTO "leases" VALUES('MqT91Q1TL8tdMhCOFRrJCOOK',2,1,'done','',1,'written',NULL,1.79889299203424692149e+09,1.79889299206900835038e+09);
INSERT INTO "leases" VALUES('AVz7m10pTypi1zqJu5kB1Z3N',10,2,'done','',0,'several',NULL,1.79889299212225508691e+09,1.79889299215663838382e+09);
INSERT INTO "leases" VALUES('Cz0CDUCNXRomOh8sSkijVky1',11,2,'done','',1,'written',NULL,1.79889299223692464835e+09,1.79889299226135683062e+09);
INSERT INTO "leases" VALUES('TRhfQnLznBeXDuihKYoAH-9V',12,1,'done','',0,'wrong',11,1.79889299233498930934e+09,1.79889299235717535019e+09);
INSERT INTO "leases" VALUES('PBli-bxNfRttEFDZXneAEVO-',13,4,'done','',1,'written',NULL,1.79889299248294401174e+09,1.79889299250137186048e+09);
INSERT INTO "leases" VALUES('M-JLxNMa4ymxobiyYx7jwDrQ',14,2,'done','',0,'nothing',NULL,1.79889299254649758343e+09,1.79889299258882522578e+09);
INSERT INTO "leases" VALUES('qxFF3dHWPWVgFLuFOscA5SzM',3,4,'done','',1,'bad_box',NULL,1.79889299264645266531e+09,1.79889299268044877046e+09);
INSERT INTO "leases" VALUES('mZ5ZUnqw7hp7d5WhESc_o5wx',3,2,'done','',1,'bad_box',NULL,1.79889299272643637655e+09,1.79889299275669693953e+09);
INSERT INTO "leases" VALUES('HKCdzwun3Z6-l5ExTg257wBM',4,4,'done','',1,'written',NULL,1.79889299280649781224e+09,1.79889299282895922657e+09);
INSERT INTO "leases" VALUES('kg0PJbn6b9d5FJTNfoEMIT5V',16,1,'done','',0,'right',14,1.79889299287405037873e+09,1.79889299289686203e+09);
INSERT INTO "leases" VALUES('a3lQzEKNNCfKUUTdIjs-Me7c',5,1,'done','',1,'written',NULL,1.79889299297436904912e+09,1.79889299300521969798e+09);
INSERT INTO "leases" VALUES('UkZONhsy73JY_NgBtXDmp_ZR',18,4,'done','',0,'right',15,1.79889299305008459094e+09,1.79889299306924557685e+09);
INSERT INTO "leases" VALUES('kjEIFFp_80Jn_gmS0tdV4BUU',19,2,'done','',1,'written',NULL,1.79889299311822175976e+09,1.79889299314937233928e+09);
INSERT INTO "leases" VALUES('OTIREylVRARy6NAUtMCw0ayn',6,3,'done','',1,'written',NULL,1.7988929931945171356e+09,1.79889299322554588322e+09);
INSERT INTO "leases" VALUES('PCdod2_Vav7Z3LjphX42ASfI',21,2,'done','',0,'right',16,1.79889299327028918265e+09,1.79889299330097532274e+09);
INSERT INTO "leases" VALUES('eaqR4BWxSHp6iNb7R37W7FdO',22,2,'held','half a thought',1,NULL,NULL,1.79889299336870670323e+09,NULL);
INSERT INTO "leases" VALUES('k3Ek8buLNWayBYM4_g_e9wkk',24,5,'done','',0,'right',15,1.7988929934829268456e+09,1.79889299350126981736e+09);
CREATE TABLE project (
	id INTEGER NOT NULL, 
	owner_token VARCHAR, 
	settings JSON NOT NULL, 
	revision BIGINT NOT NULL, 
	CONSTRAINT pk_project PRIMARY KEY (id)
);
INSERT INTO "project" VALUES(1,'5kTDXMVFKwYN6ESGi5xpbewT','{"per_object": 2, "max_failures": 2, "lease_minutes": 15, "min_words": 3, "model_check": true}',78);
CREATE TABLE shifts (
	id INTEGER NOT NULL, 
	token VARCHAR NOT NULL, 
	invitation_id INTEGER NOT NULL, 
	worker_id INTEGER NOT NULL, 
	assignment VARCHAR NOT NULL, 
	completion_code VARCHAR, 
	done INTEGER NOT NULL, 
	CONSTRAINT pk_shifts PRIMARY KEY (id), 
	CONSTRAINT fk_shifts_invitation_id FOREIGN KEY(invitation_id) REFERENCES invitations (id), 
	CONSTRAINT fk_shifts_worker_id FOREIGN KEY(worker_id) REFERENCES workers (id), 
	CONSTRAINT uq_shifts_invitation_id_worker_id_assignment UNIQUE (invitation_id, worker_id, assignment), 
	CONSTRAINT uq_shifts_token UNIQUE (token)
);
INSERT INTO "shifts" VALUES(1,'MF01OVQc2eCTg8Jd5pszcLF3',1,1,'',NULL,6);
INSERT INTO "shifts" VALUES(2,'dta9IY0RTx0ldlA9g6kzw8wN',2,2,'',NULL,7);
INSERT INTO "shifts" VALUES(3,'AXftWzdfztdAr8XuUUMv0SmF',3,3,'',NULL,1);
INSERT INTO "shifts" VALUES(4,'XnFQ4VCqkPddIWyOFFg5Vg0j',4,4,'first','C730D813D9',2);
INSERT INTO "shifts" VALUES(5,'Age-qs4JtAYJ5dLjCYFAscP6',4,4,'second','64DFE6A2EB',1);
INSERT INTO "shifts" VALUES(6,'2E_G0cSVsuzistAdK7uN2ucH',5,5,'',NULL,1);
CREATE TABLE targets (
	id INTEGER NOT NULL, 
	scan_id VARCHAR NOT NULL, 
	object_id BIGINT NOT NULL, 
	label VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	failures INTEGER NOT NULL, 
	CONSTRAINT pk_targets PRIMARY KEY (id), 
	CONSTRAINT uq_targets_scan_id_object_id UNIQUE (scan_id, object_id)
);
INSERT INTO "targets" VALUES(1,'flat',0,'floor','excluded',0);
INSERT INTO "targets" VALUES(2,'flat',11,'chair','done',0);
INSERT INTO "targets" VALUES(3,'flat',12,'table','open',1);
INSERT INTO "targets" VALUES(4,'flat',13,'bed','set_aside',2);
INSERT INTO "targets" VALUES(5,'flat',14,'lamp','dropped',0);
INSERT INTO "targets" VALUES(6,'flat',15,'sofa','open',0);
INSERT INTO "targets" VALUES(7,'flat',16,'desk','open',0);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	scan_id VARCHAR NOT NULL, 
	target_id INTEGER NOT NULL, 
	text_id INTEGER, 
	rank DOUBLE NOT NULL, 
	open BOOLEAN NOT NULL, 
	leased_until DOUBLE NOT NULL, 
	CONSTRAINT pk_tasks PRIMARY KEY (id), 
	CONSTRAINT fk_tasks_target_id FOREIGN KEY(target_id) REFERENCES targets (id), 
	CONSTRAINT fk_tasks_text_id FOREIGN KEY(text_id) REFERENCES texts (id)
);
INSERT INTO "tasks" VALUES(1,'describe','flat',2,NULL,-6.37064837350258,0,0.0);
INSERT INTO "tasks" VALUES(2,'describe','flat',3,NULL,-6.3167081644906,0,0.0);
INSERT INTO "tasks" VALUES(3,'describe','flat',4,NULL,-1.50854744982154045374e+01,0,0.0);
INSERT INTO "tasks" VALUES(4,'describe','flat',5,NULL,-6.55704369676010578871e+00,0,0.0);
INSERT INTO "tasks" VALUES(5,'describe','flat',6,NULL,-6.93270489584268112537e+00,0,0.0);
INSERT INTO "tasks" VALUES(6,'describe','flat',7,NULL,-6.07655475848342,0,0.0);
INSERT INTO "tasks" VALUES(7,'verify','flat',2,1,-7.6383361709242549864e+00,0,0.0);
INSERT INTO "tasks" VALUES(8,'describe','flat',2,NULL,-6.2822495849714812266e+00,0,0.0);
INSERT INTO "tasks" VALUES(9,'verify','flat',2,2,-7.45115848169571926007e+00,0,0.0);
INSERT INTO "tasks" VALUES(10,'verify','flat',3,3,-7.14414341780011952209e+00,0,0.0);
INSERT INTO "tasks" VALUES(11,'describe','flat',3,NULL,-6.57027589887135832213e+00,0,0.0);
INSERT INTO "tasks" VALUES(12,'verify','flat',3,4,-7.01291284645929469121e+00,0,0.0);
INSERT INTO "tasks" VALUES(13,'describe','flat',3,NULL,-6.41768121630650512088e+00,0,0.0);
INSERT INTO "tasks" VALUES(14,'verify','flat',3,5,-7.69863223012544573009e+00,0,0.0);
INSERT INTO "tasks" VALUES(15,'describe','flat',3,NULL,2.1720217850599961018e+00,1,0.0);
INSERT INTO "tasks" VALUES(16,'verify','flat',5,6,-7.7626326599805839379e+00,0,0.0);
INSERT INTO "tasks" VALUES(17,'describe','flat',5,NULL,2.92583187207213590852e+00,0,0.0);
INSERT INTO "tasks" VALUES(18,'verify','flat',6,7,-7.55224339374785103018e+00,0,0.0);
INSERT INTO "tasks" VALUES(19,'describe','flat',6,NULL,-6.20024529216112529894e+00,0,0.0);
INSERT INTO "tasks" VALUES(20,'verify','flat',6,8,1.8566470184368886187e+00,1,0.0);
INSERT INTO "tasks" VALUES(21,'verify','flat',7,9,-7.99639726035888642741e+00,0,0.0);
INSERT INTO "tasks" VALUES(22,'describe','flat',7,NULL,-6.80423700592968394573e+00,1,1.79889389338871979713e+09);
INSERT INTO "tasks" VALUES(23,'review','flat',2,10,6.21016404691740797616e-01,1,0.0);
INSERT INTO "tasks" VALUES(24,'ground','flat',6,11,3.25604079025927140023e-01,0,0.0);
CREATE TABLE texts (
	id INTEGER NOT NULL, 
	target_id INTEGER NOT NULL, 
	text VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	viewpoint JSON, 
	model_assisted BOOLEAN NOT NULL, 
	author_id INTEGER, 
	verifier_id INTEGER, 
	audit_id INTEGER, 
	CONSTRAINT pk_texts PRIMARY KEY (id), 
	CONSTRAINT fk_texts_audit_id FOREIGN KEY(audit_id) REFERENCES audits (id), 
	CONSTRAINT fk_texts_author_id FOREIGN KEY(author_id) REFERENCES workers (id), 
	CONSTRAINT fk_texts_target_id FOREIGN KEY(target_id) REFERENCES targets (id), 
	CONSTRAINT fk_texts_verifier_id FOREIGN KEY(verifier_id) REFERENCES workers (id)
);
INSERT INTO "texts" VALUES(1,2,'the thing called bb ceedjcjidcac','accepted','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,1,2,NULL);
INSERT INTO "texts" VALUES(2,2,'the thing called bb echgdaafjcjd','accepted','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,2,1,NULL);
INSERT INTO "texts" VALUES(3,3,'the thing called bc gehdcddecgci','rejected','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,1,2,NULL);
INSERT INTO "texts" VALUES(4,3,'the thing called bc bjehahdffdii','rejected','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,2,1,NULL);
INSERT INTO "texts" VALUES(5,3,'the thing called bc ibdefbgbgacf','rejected','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,4,2,NULL);
INSERT INTO "texts" VALUES(6,5,'the thing called be cddbcjdeeede','accepted','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,4,1,NULL);
INSERT INTO "texts" VALUES(7,6,'the thing called bf jcfbbgfjegdf','accepted','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,1,4,NULL);
INSERT INTO "texts" VALUES(8,6,'the thing called bf dbeaifafhbhb','pending','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,2,NULL,NULL);
INSERT INTO "texts" VALUES(9,7,'the thing called bg bbabfbafdgdg','accepted','{"position": [3.0, -2.0, 1.6], "direction": [0.0, 1.0, 0.0]}',1,3,2,NULL);
INSERT INTO "texts" VALUES(10,2,'the thing called bb echgdaafjcjd','sampled',NULL,0,2,1,1);
INSERT INTO "texts" VALUES(11,6,'the thing called bf jcfbbgfjegdf','sampled',NULL,0,1,4,1);
CREATE TABLE workers (
	id INTEGER NOT NULL, 
	identity VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	blocked BOOLEAN NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (id), 
	CONSTRAINT uq_workers_identity UNIQUE (identity)
);
INSERT INTO "workers" VALUES(1,'invited:ann','ann',0);
INSERT INTO "workers" VALUES(2,'invited:bob','bob',0);
INSERT INTO "workers" VALUES(3,'invited:eve','eve',1);
INSERT INTO "workers" VALUES(4,'crowd:w1','W1',0);
INSERT INTO "workers" VALUES(5,'invited:cy','cy',0);
CREATE INDEX ix_targets_state ON targets (state);
CREATE INDEX ix_texts_author_id ON texts (author_id);
CREATE INDEX ix_texts_target_id ON texts (target_id);
CREATE INDEX ix_tasks_open_rank ON tasks (open, rank);
CREATE INDEX ix_tasks_open_scan_id_rank ON tasks (open, scan_id, rank);
CREATE INDEX ix_tasks_target_id ON tasks (target_id);
CREATE INDEX ix_tasks_text_id ON tasks (text_id);
CREATE INDEX ix_leases_task_id ON leases (task_id);
CREATE INDEX ix_leases_worker_id_started ON leases (worker_id, started);
COMMIT;
