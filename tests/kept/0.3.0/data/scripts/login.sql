\pick people
SELECT count(*) FROM visits WHERE email = :email;
