-- Has a row from when `forget` deletes a user's rows until their bytes are gone too.
CREATE TABLE unfinished_forgets (started INTEGER NOT NULL);
